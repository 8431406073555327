/* Replays what a full-screen program such as watch sent to its terminal. After its first frame, it sends only the
 * characters that changed, so the later ones cannot be read from the text alone. */
#pragma once

#include <stdbool.h>

#define TERMINAL_ROWS 256
#define TERMINAL_COLUMNS 256

/* A zeroed struct is an empty terminal. */
struct terminal {
    char rows[TERMINAL_ROWS][TERMINAL_COLUMNS]; /* A cell is 0 until it is written. */
    int row, column, saved_row, saved_column;
    int scroll_top, scroll_end; /* The end is 0 until the program has set it. */
    int used_rows;
    char last_character;
    bool has_changed;           /* Something was drawn since the last frame. */
    int first_changed_row;      /* It counts while `has_changed` holds. */
    int frame_start, frame_end; /* The last frame has these rows. */
    bool is_taken_over;
};

/* Returns whether a program in `text` takes over the whole terminal. */
bool terminal_is_taken_over(const char *text);
/* Plays `*text` and moves it on. Returns true where a frame is whole; each line that is printed in the ordinary way,
 * in the last row, is a frame of that row alone. Otherwise it stops at the end of the text, or before a sequence that
 * is cut off there. */
bool terminal_play(struct terminal *terminal, const char **text);
/* Call this at the end of the text. Returns true if a last frame is whole, and not perhaps half drawn. */
bool terminal_finish(struct terminal *terminal);
/* `line` has room for TERMINAL_COLUMNS characters and a NUL. */
void terminal_copy_row(const struct terminal *terminal, int row, char *line);
