#include "export/html/data.h"
#include "util/alloc.h"

static void write_weights(struct json *json, const struct profile *profile)
{
    json_open(json, "weights", '[');
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++) {
        if (!profile_has(profile, weight)) continue;
        json_open(json, NULL, '{');
        json_string(json, "name", weight_name(weight));
        json_string(json, "subject", weight_subject(weight));
        json_string(json, "unit", unit_name(weight_unit(weight)));
        json_boolean(json, "timed", weight < TIMED_WEIGHT_COUNT);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_run_facts(struct json *json, const struct profile *profile)
{
    json_integer(json, "start", profile->start);
    json_unsigned(json, "duration", profile->duration);
    json_unsigned(json, "rate", profile->rate);
    json_open(json, "split", '[');
    for (int kind = 0; kind < TIME_KIND_COUNT; kind++) json_unsigned(json, NULL, profile->split[kind]);
    json_close(json, ']');
    json_open(json, "notes", '[');
    VEC_EACH (note, &profile->notes) json_string(json, NULL, *note);
    json_close(json, ']');
}

static bool tells_threads_apart(const struct profile *profile)
{
    VEC_EACH (thread, &profile->threads)
        if (!thread->tid) return false;
    return true;
}

void data_write_about(struct page_data *data)
{
    struct json *json = &data->json;
    AUTO_FREE char *title = export_title(data->options);
    json_open(json, "about", '{');
    json_string(json, "title", title);
    json_string(json, "command", data->profile->processes.count ? data->profile->processes.items[0].command : "");
    json_string(json, "version", PYPROF_VERSION);
    json_string(json, "weight", weight_name(export_cost(data->profile, data->options)));
    json_boolean(json, "inverted", data->options->callers);
    json_unsigned(json, "processes", data->lanes.processes);
    json_unsigned(json, "threads", tells_threads_apart(data->profile) ? data->lanes.threads : 0);
    write_weights(json, data->profile);
    write_run_facts(json, data->profile);
    json_close(json, '}');
}
