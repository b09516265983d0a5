/* Setting up the calling process for sampling. Each step does what the system allows, and none can fail. */
#pragma once

/* Leaves the terminal's session, so that neither Ctrl-Z nor a signal to the job reaches it, and takes a new name. */
void self_detach(const char *name);
/* Asks to be woken on time, and for as many descriptors as allowed. */
void self_prepare_to_sample(void);
