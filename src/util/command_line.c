#include "util/command_line.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/text.h"
#include "util/vec.h"

typedef VEC(char *) word_list; /* ends with NULL */

static void words_deinit(word_list *words)
{
    free(words->items[0]);
    VEC_FREE(words);
}

static word_list split(const char *text, const char *separators)
{
    word_list words = {0};
    for (char *rest = alloc_string(text); rest;) VEC_PUSH(&words, strsep(&rest, separators));
    VEC_PUSH(&words, NULL);
    return words;
}

static char *replace_all(char *text, char from, char to)
{
    for (char *at = text; (at = strchr(at, from));) *at = to;
    return text;
}

char *command_line_pack_bytes(const char *bytes, size_t size)
{
    while (size && !bytes[size - 1]) size--;
    char *packed = alloc_zeroed(size + 1, 1);
    for (size_t i = 0; i < size; i++)
        packed[i] = (char)(!bytes[i] ? '\t' : bytes[i] == '\t' || bytes[i] == '\n' ? ' ' : bytes[i]);
    return packed;
}

char *command_line_pack(char *const *words)
{
    size_t size = 0;
    for (char *const *word = words; *word; word++) size += strlen(*word) + 1;
    AUTO_FREE char *bytes = alloc_zeroed(size, 1);
    for (char *end = bytes; *words; words++) end = stpcpy(end, *words) + 1;
    return command_line_pack_bytes(bytes, size);
}

/* Whether the program replaced its command line by a title, such as `gunicorn: worker`, `ray::Actor`, `[celeryd:
 * host]`. */
static bool looks_like_title(const char *text)
{
    size_t length = strcspn(text, " ");
    return *text == '[' || (length && text[length - 1] == ':') || memmem(text, length, "::", 2);
}

char *command_line_pack_text(const char *text)
{
    char *packed = command_line_pack_bytes(text, strlen(text));
    return looks_like_title(packed) ? packed : replace_all(packed, ' ', '\t');
}

static char *join(char *const *words)
{
    return replace_all(command_line_pack(words), '\t', ' ');
}

/* `list` has a space before and after each word. */
static bool is_listed(const char *word, const char *list)
{
    AUTO_FREE char *spaced = alloc_printf(" %s ", word);
    return !strchr(word, ' ') && strstr(list, spaced);
}

static bool is_interpreter(const char *program)
{
    static const char *const names[] = {"python", "pypy", "platform-python", "py"};
    const char *name = text_base_name(program);
    for (size_t i = 0; i < ARRAY_LENGTH(names) && !strchr(program, '='); i++) {
        if (!text_starts_with(name, names[i])) continue;
        const char *rest = name + strlen(names[i]);
        rest += strspn(rest, "0123456789.");
        rest += strspn(rest, "dmtuw"); /* kinds of build */
        return !*rest || is_listed(rest, " -dbg -debug exe .exe ");
    }
    return false;
}

/* The functions below cut a list of words short, by moving its NULL. */
static void end_after(char **word)
{
    if (*word) word[1] = NULL;
}

static void cut_interpreter(char **words)
{
    char **word = words + 1;
    for (; *word && (*word)[0] == '-' && (*word)[1]; word++) {
        if (strcmp(*word, "--") == 0) {
            word++;
            break;
        }
        /* Short options can be bundled. The first that takes a value uses the rest of the word for it. */
        char *letter = (*word)[1] == '-' ? NULL : strpbrk(*word, "cmQWX");
        if (letter && *letter == 'c') {
            letter[1] = '\0';
            break;
        }
        bool value_follows = letter ? !letter[1] : strcmp(*word, "--check-hash-based-pycs") == 0;
        if (value_follows && word[1]) word++;
        if (letter && *letter == 'm') break;
    }
    end_after(word);
}

/* Not -1, and not a state such as -active-. */
static bool looks_like_option(const char *word, size_t length)
{
    return length > 1 && *word == '-' &&
           (word[1] == '-' || (isalpha((unsigned char)word[1]) && word[length - 1] != '-'));
}

/* Cuts the arguments off a title. Celery, for example, repeats its arguments there. */
static void cut_title(char *title)
{
    for (char *space = strchr(title, ' '); space; space = strchr(space + 1, ' ')) {
        const char *word = space + 1 + strspn(space + 1, "([");
        size_t length = strcspn(word, " ");
        bool follows_script = space - title > 3 && text_starts_with(space - 3, ".py");
        if (!follows_script && !looks_like_option(word, length) && !memmem(word, length, "://", 3)) continue;
        *space = '\0';
        return;
    }
}

static char **find_launched_interpreter(char **words)
{
    static const char launchers[] = " chrt conda doas env hatch ionice mamba micromamba mpiexec mpirun nice nohup "
                                    "numactl pdm pipenv pixi poetry setpriv setsid srun stdbuf sudo taskset time "
                                    "timeout unshare uv ";
    if (!is_listed(text_base_name(*words), launchers)) return NULL;
    /* The word could also be an argument of another program, and the next one a secret. */
    for (char **word = words + 1; *word && word[1]; word++) {
        if (!is_interpreter(*word)) continue;
        cut_interpreter(word);
        for (char **kept = word + 1; *kept; kept++)
            if (text_ends_with(*kept, ".py") || is_listed(*kept, " -m -c ")) return word;
        break;
    }
    return NULL;
}

static char *strip_words(char **words)
{
    char **launched = find_launched_interpreter(words);
    if (launched) {
        AUTO_FREE char *rest = join(launched);
        return alloc_printf("%s%s %s", *words, launched > words + 1 ? " ..." : "", rest);
    }
    if (is_interpreter(*words)) {
        cut_interpreter(words);
    } else {
        bool has_script = words[1] && is_listed(text_base_name(*words), " ash bash dash ksh sh zsh ") &&
                          (*words[1] != '-' || strcmp(words[1], "-c") == 0);
        cut_title(*words);
        end_after(words + has_script);
    }
    return join(words);
}

char *command_line_text(const char *packed, bool with_arguments)
{
    if (with_arguments) return replace_all(alloc_string(packed), '\t', ' ');
    /* A title is one word, and can be the old command line with something added. */
    AUTO_FREE char *first = alloc_check(strndup(packed, strcspn(packed, " \t")));
    CLEANUP(words_deinit) word_list words = split(packed, is_interpreter(first) && !strchr(packed, '\t') ? " " : "\t");
    return strip_words(words.items);
}

char *command_line_strip(const char *text)
{
    AUTO_FREE char *packed = command_line_pack_text(text);
    return command_line_text(packed, false);
}

/* If an option is missing here, its value is mistaken for the target's program, which only hides more. */
static bool takes_next_word(const char *option)
{
    if (option[1] == '-')
        return is_listed(option + 2, " by duration engine format limit max-stacks only output pid rate rotate sample "
                                     "stack-memory weight ");
    const char *letter = strpbrk(option, "dfopr");
    return letter && !letter[1];
}

char *command_line_strip_title(const char *title)
{
    CLEANUP(words_deinit) word_list words = split(title, " ");
    char **word = words.items;
    if (is_interpreter(*word)) return command_line_strip(title);
    /* pyprof's folder may hold spaces, and the program may have been renamed. */
    while (word[1] && strcmp(text_base_name(*word), "pyprof") != 0 &&
           !is_listed(word[1], " record top calls heap count "))
        word++;
    if (!word[1]) {
        char *other = alloc_string(title);
        cut_title(other);
        return other;
    }
    for (word += 2; *word && **word == '-';) {
        const char *option = *word++;
        if (strcmp(option, "--") == 0) break;
        if (*word && takes_next_word(option)) word++;
    }
    if (!*word) return alloc_string(title);
    AUTO_FREE char *target = strip_words(word);
    return alloc_printf("%.*s%s", (int)(*word - words.items[0]), title, target);
}
