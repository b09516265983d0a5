#include <stdio.h>
#include <string.h>

#include "cli/completion/completion.h"
#include "util/alloc.h"
#include "util/macros.h"
#include "util/text.h"

void completion_begin_words(void)
{
    puts("words");
}

void completion_offer(const char *word, const char *description)
{
    if (description)
        printf("%s\t%.*s\n", word, (int)strcspn(description, "\n"), description);
    else
        puts(word);
}

static void offer_flag(const struct flag *flag)
{
    AUTO_FREE char *name = alloc_printf("--%s", flag->name);
    completion_offer(name, flag->help);
    if (flag->letter) completion_offer((char[]){'-', flag->letter, '\0'}, flag->help);
}

static void offer_flags(const struct flag_set *set)
{
    completion_begin_words();
    FLAGS_EACH (flag, set) offer_flag(flag);
    offer_flag(&flags_help);
}

/* The option of this name, if it takes a value. As with getopt, a prefix of the name will do. */
static const struct flag *find_by_name(const struct flag_set *set, const char *name, size_t length)
{
    const struct flag *found = NULL;
    FLAGS_EACH (flag, set)
        if (strncmp(flag->name, name, length) == 0 && (!found || !flag->name[length])) found = flag;
    return found && found->value ? found : NULL;
}

/* The option whose value is the next word, or NULL. */
static const struct flag *find_awaiting_value(const struct flag_set *set, const char *word)
{
    if (text_starts_with(word, "--")) return find_by_name(set, word + 2, strlen(word + 2));
    for (const char *letter = word + 1; *letter; letter++)
        FLAGS_EACH (flag, set)
            if (flag->letter == *letter && flag->value) return letter[1] ? NULL : flag;
    return NULL;
}

static void answer_operands(const struct flag_set *set, int count)
{
    if (set->operand_kind == OPERANDS_FILES)
        puts("files");
    else if (set->operand_kind == OPERANDS_COMMAND)
        printf("command %d\n", count);
    else
        offer_flags(set);
}

static void answer_option(const struct flag_set *set, const char *word)
{
    const char *equals = text_starts_with(word, "--") ? strchr(word, '=') : NULL;
    const struct flag *flag = equals ? find_by_name(set, word + 2, (size_t)(equals - word - 2)) : NULL;
    if (flag)
        completion_answer_value(set, flag);
    else if (equals)
        completion_begin_words();
    else
        offer_flags(set);
}

/*
 * The index of the first word that is neither an option nor a value, or one past the last word if that is an option.
 * `awaiting` is set if the last is a value.
 */
static int skip_options(const struct flag_set *set, char *const *words, int last, const struct flag **awaiting)
{
    int first = last;
    for (int i = 0; i < last; i++) {
        if (EXCHANGE(*awaiting, NULL)) continue;
        if (strcmp(words[i], "--") == 0) return MIN(first, i + 1);
        if (*words[i] == '-')
            *awaiting = find_awaiting_value(set, words[i]);
        else
            first = MIN(first, i);
    }
    bool is_option = *words[last] == '-' || (!*words[last] && set->operand_kind != OPERANDS_FILES && first == last);
    return is_option ? last + 1 : first;
}

void completion_answer(const struct flag_set *set, char *const *words, int count)
{
    const struct flag *awaiting = NULL;
    int first_operand = skip_options(set, words, count - 1, &awaiting);
    if (awaiting)
        completion_answer_value(set, awaiting);
    else if (first_operand < count)
        answer_operands(set, count - first_operand);
    else
        answer_option(set, words[count - 1]);
}
