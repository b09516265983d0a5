/* Text in an XML document. */
#pragma once

#include <stdio.h>

/* These write valid text as the content of an element. They are not for the values of attributes. */
void xml_write_text(FILE *out, const char *text);
void xml_write_part(FILE *out, const char *text, size_t size);
