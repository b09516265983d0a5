/* Text in a CSV file. */
#pragma once

#include <stdio.h>

/* Writes valid text as one quoted cell, which no spreadsheet takes for a formula. */
void csv_write_text(FILE *out, const char *text);
