#include "analysis/rules/xids.h"

#include "base/memory.h"

#define COPY_ENGINE "a fault in a copy engine"
#define VIDEO_DECODER "a fault in the video decoder"
#define JPEG_DECODER "a fault in the JPEG decoder"

static const struct {
    int first, last;
    struct xid_meaning meaning;
} meanings[] = {
    {8, 8, {XID_STOPS_WORK, "the GPU stopped processing"}},
    {11, 11, {XID_OF_PROGRAM, "a bad stream of commands"}},
    {13, 13, {XID_OF_PROGRAM, "a fault in a program's GPU code"}},
    {25, 25, {XID_OF_PROGRAM, "a bad stream of commands"}},
    {31, 31, {XID_OF_PROGRAM, "an illegal memory access"}},
    {32, 32, {XID_OF_PROGRAM, "a bad stream of commands"}},
    {37, 38, {XID_HARMLESS}},
    {39, 41, {XID_STOPS_WORK, COPY_ENGINE}},
    {43, 43, {XID_OF_PROGRAM, "a program stopped by its own fault"}},
    {44, 44, {XID_HARMLESS}},
    {45, 45, {XID_HARMLESS, "cleaning up after an aborted program"}},
    {46, 46, {XID_NEEDS_RESET, "the GPU stopped processing"}},
    {48, 48, {XID_SPOILS_RESULTS, "an uncorrectable memory error"}},
    {60, 60, {XID_STOPS_WORK}},
    {62, 62, {XID_NEEDS_RESET, "a controller on the GPU halted"}},
    {63, 63, {XID_HARMLESS, "faulty memory that is to be retired or remapped"}},
    {64, 64, {XID_NEEDS_RESET, "faulty memory that could not be retired or remapped"}},
    {66, 67, {XID_HARMLESS}},
    {68, 68, {XID_STOPS_WORK, VIDEO_DECODER}},
    {69, 69, {XID_OF_PROGRAM, "a bad command to the graphics engine"}},
    {70, 72, {XID_STOPS_WORK, COPY_ENGINE}},
    {74, 74, {XID_NEEDS_RESET, "an NVLink error"}},
    {75, 77, {XID_STOPS_WORK, COPY_ENGINE}},
    {79, 79, {XID_SPOILS_RESULTS, "the GPU fell off the bus"}},
    {80, 80, {XID_OF_PROGRAM, "corrupt data sent to the GPU"}},
    {82, 82, {XID_STOPS_WORK, JPEG_DECODER}},
    {83, 84, {XID_STOPS_WORK, VIDEO_DECODER}},
    {85, 85, {XID_STOPS_WORK, COPY_ENGINE}},
    {86, 86, {XID_STOPS_WORK}},
    {88, 89, {XID_STOPS_WORK, VIDEO_DECODER}},
    {92, 92, {XID_HARMLESS, "many corrected memory errors"}},
    {93, 93, {XID_HARMLESS}},
    {94, 94, {XID_STOPS_WORK, "a contained memory error"}},
    {95, 95, {XID_SPOILS_RESULTS, "an uncontained memory error"}},
    {96, 98, {XID_STOPS_WORK, VIDEO_DECODER}},
    {99, 105, {XID_STOPS_WORK, JPEG_DECODER}},
    {106, 108, {XID_HARMLESS}},
    {109, 109, {XID_NEEDS_RESET, "a switch between programs that took too long"}},
    {110, 110, {XID_NEEDS_RESET}},
    {119, 119, {XID_NEEDS_RESET, "its firmware did not answer"}},
    {120, 120, {XID_NEEDS_RESET, "an error in its firmware"}},
    {121, 121, {XID_HARMLESS, "corrected errors on the link to the CPU"}},
    {126, 135, {XID_STOPS_WORK, COPY_ENGINE}},
    {136, 136, {XID_NEEDS_RESET, "an NVLink did not come up"}},
    {137, 137, {XID_HARMLESS}},
    {139, 139, {XID_STOPS_WORK}},
    {140, 140, {XID_SPOILS_RESULTS, "a memory error that it could not recover from"}},
    {141, 141, {XID_HARMLESS}},
    {143, 143, {XID_NEEDS_RESET, "the GPU did not start"}},
    {152, 153, {XID_HARMLESS}},
    {155, 156, {XID_NEEDS_RESET}},
    {157, 157, {XID_HARMLESS}},
    {158, 158, {XID_NEEDS_RESET, "a fatal timeout"}},
    {160, 161, {XID_HARMLESS}},
    {171, 172, {XID_SPOILS_RESULTS, "an uncorrectable memory error"}},
};

struct xid_meaning xid_meaning(int number)
{
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (number >= meanings[i].first && number <= meanings[i].last)
            return meanings[i].meaning;
    return (struct xid_meaning){XID_UNLISTED};
}
