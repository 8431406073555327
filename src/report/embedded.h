/* The files of web/, which cmake/web.cmake builds into the program. */
#pragma once

#include <stddef.h>

struct embedded {
    const char *text;
    size_t size;
    const char *sha256; /* It is in base64, as a Content-Security-Policy names it. */
};

extern const struct embedded web_page_style, web_report_style, web_chart_style, web_chart_script;
extern const struct embedded web_comparison_style;
extern const struct embedded web_flame_style, web_flame_script;
extern const struct embedded web_fleet_style, web_fleet_body, web_fleet_script;
extern const struct embedded web_runs_style;
