/*
 * Completing a command line. The script for each shell runs `pyprof --complete WORD...`, whose last word is the one
 * being typed, so that what it offers comes from the tables that parse the options. The answer's first line is one of:
 *
 *   words       each further line is a candidate, perhaps with a tab and a description; the shell filters them
 *   files       the shell offers its files
 *   command N   the last N words are a command to launch, which the shell completes as such
 *
 * For a last word like --format=ra, the answer is about what follows the equals sign.
 */
#pragma once

#include "cli/flags.h"

#define COMPLETION_OPTION "--complete"

void completion_begin_words(void);
/* `description` may be NULL; only its first line shows. */
void completion_offer(const char *word, const char *description);

/* Answers for the words that follow a command's name. There is at least one. */
void completion_answer(const struct flag_set *set, char *const *words, int count);
/* Answers for an option's value. */
void completion_answer_value(const struct flag_set *set, const struct flag *flag);
