#include "report/html/page.h"

#include "report/markup.h"

void html_append_between(struct buffer *out, const char *before, const char *text, const char *after)
{
    buffer_add(out, before);
    html_append_text(out, text);
    buffer_add(out, after);
}

void html_table_begin(struct buffer *out, const char *classes, const char *label)
{
    buffer_printf(out, "<div class=\"table%s%s\" tabindex=\"0\" role=\"group\"", *classes ? " " : "", classes);
    html_append_between(out, " aria-label=\"", label, "\"><table>\n");
}

static void begin(struct buffer *out, const char *title, const struct embedded *const *scripts, const char *more_policy)
{
    buffer_add(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; base-uri 'none'; "
                    "form-action 'none'; img-src data:; style-src 'unsafe-inline'");
    for (size_t i = 0; scripts[i]; i++)
        buffer_printf(out, "%s 'sha256-%s'", i ? "" : "; script-src", scripts[i]->sha256);
    buffer_add(out, more_policy);
    /* Without an icon of its own, a page that is served makes the browser ask for one. */
    buffer_add(out, "\">\n<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                    "<link rel=\"icon\" href=\"data:,\">\n");
    html_append_between(out, "<title>", title, "</title>\n<style>\n");
    buffer_append(out, web_page_style.text, web_page_style.size);
    buffer_add(out, "</style>\n</head>\n<body>\n<main>\n");
}

void html_page_begin(struct buffer *out, const char *title, const struct embedded *script)
{
    begin(out, title, (const struct embedded *[]){script, NULL}, "");
}

void html_page_begin_with_scripts(struct buffer *out, const char *title, const struct embedded *const *scripts)
{
    begin(out, title, scripts, "");
}

void html_live_page_begin(struct buffer *out, const char *title, const struct embedded *script)
{
    begin(out, title, (const struct embedded *[]){script, NULL}, "; connect-src 'self'");
}

void html_page_end(struct buffer *out, const struct embedded *script)
{
    html_page_end_with_scripts(out, (const struct embedded *[]){script, NULL});
}

void html_page_end_with_scripts(struct buffer *out, const struct embedded *const *scripts)
{
    buffer_add(out, "<footer>Made by jobmeter " JOBMETER_VERSION "</footer>\n</main>\n");
    for (; *scripts; scripts++) {
        buffer_add(out, "<script>");
        buffer_append(out, (*scripts)->text, (*scripts)->size);
        buffer_add(out, "</script>\n");
    }
    buffer_add(out, "</body>\n</html>\n");
}
