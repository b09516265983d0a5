/*
 * A program's command line, and the part of it that outputs show. Arguments can hold passwords, so that part ends with
 * the script or module. On its way from the target a command line is "packed": its words have tabs between them.
 *
 * Every result is on the heap.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* `words` ends with NULL. */
char *command_line_pack(char *const *words);
/* From words with zero bytes between them, as the kernel keeps them. */
char *command_line_pack_bytes(const char *bytes, size_t size);
/* From words that were joined by spaces. A word that held a space is split, which can only hide more. */
char *command_line_pack_text(const char *text);

/*
 * The words, joined by spaces. Without `with_arguments`, only these:
 *   the interpreter, its options, and the script or module   python -u -m http.server
 *   but not the code of -c                                   python -c
 *   a known launcher, and the interpreter that it starts     env ... python app.py
 *   a shell and its script                                   sh start.sh
 *   any other program alone                                  ./frozen-app
 *   a title that the program set                             gunicorn: worker [app]
 * A title is cut after a script's name, and before an option or a URL.
 */
char *command_line_text(const char *packed, bool with_arguments);

/* Removes the arguments, by the rules above, from a command line that was read from a file. */
char *command_line_strip(const char *text);
/* The same for a stored profile's title. If that is a pyprof command, pyprof's own options stay. */
char *command_line_strip_title(const char *title);
