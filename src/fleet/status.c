#include "fleet/status.h"

#include "base/sort.h"
#include "base/text.h"
#include "model/names.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#define FIELDS "fleet/status.def"
#include "model/describe.h"

enum gpu_state status_gpu_state(const struct status_gpu *gpu)
{
    return gpu->state ? (enum gpu_state)choice_find(gpu_state_choices(), gpu->state) : GPU_OK;
}

bool status_gpu_is_read(const struct status_gpu *gpu)
{
    enum gpu_state state = status_gpu_state(gpu);
    return state == GPU_OK || state == GPU_ASLEEP;
}

int status_gpu_index(const struct status_gpu *gpu)
{
    return integer_or(integer_of(gpu->index), 0);
}

int gpu_compare(const char *vendor, int index, const char *other_vendor, int other_index)
{
    int order = text_equal(other_vendor, VENDOR_NVIDIA) - text_equal(vendor, VENDOR_NVIDIA);
    order = order ? order : strcmp(text_or(vendor, ""), text_or(other_vendor, ""));
    return order ? order : compare_numbers(index, other_index);
}

const struct status_gpu *status_find_peer(const struct machine_status *status, const struct status_peer *peer)
{
    ARRAY_EACH (gpu, status->gpus)
        if (peer->pci_bus_id && strcasecmp(text_or(gpu->pci_bus_id, ""), peer->pci_bus_id) == 0)
            return gpu;
    return NULL;
}

void status_append_peers(struct buffer *out, const struct machine_status *status, const struct status_gpu *gpu)
{
    ARRAY_EACH (peer, gpu->nvlink_peers) {
        const struct status_gpu *other = status_find_peer(status, peer);
        buffer_add(out, peer > gpu->nvlink_peers.items ? "," : "");
        if (other)
            buffer_printf(out, "%d", status_gpu_index(other));
        else
            buffer_add(out, text_or(peer->kind, ""));
    }
}

bool status_field_may_be_negative(const struct field *field)
{
    return field && (field->unit == UNIT_CELSIUS || field->unit == UNIT_SECONDS);
}

static void forget_impossible(const struct object_type *type, void *object)
{
    FIELD_EACH (field, type) {
        void *at = value_address((struct value){field, object});
        if (field->kind == FIELD_NUMBER && *(double *)at < 0 && !status_field_may_be_negative(field))
            *(double *)at = NAN;
        for (size_t i = 0; field->kind == FIELD_LIST && i < ((struct list *)at)->count; i++)
            forget_impossible(field->type(), list_item(at, field->type(), i));
    }
}

void status_forget_impossible(struct machine_status *status)
{
    forget_impossible(machine_status_type(), status);
}
