/* Draws a sheet with ncurses. */
#pragma once

#include "tui/controls.h"

/* Chooses glyphs and colours. It is called once, after the screen has been opened. */
void paint_prepare(void);
/* Draws the sheet, and keeps each table's scrolling within its rows. */
void paint(const struct sheet *sheet, struct controls *controls);
