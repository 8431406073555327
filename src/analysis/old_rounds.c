/* OLD */
#include "analysis/rounds.h"
#include "base/json.h"
#include "base/text.h"

bool old_round_succeeded(const json_t *summary, size_t index)
{
    const json_t *round = json_array_get(json_object_get(summary, "rounds"), index);
    bool lacks_status = json_is_null(json_object_get(round, "exit_code")) && !json_text_at(summary, "run/source", NULL);
    return text_equal(json_text_at(round, "state", "complete"), "complete") && !lacks_status &&
           json_int_at(round, "exit_code", 0) == 0;
}
