/* The lines above the table: the target, the samples, and how its threads spent the last period. */
#pragma once

#include "tools/top/view.h"

/* Replaces view->header. */
void header_build(struct view *view);
