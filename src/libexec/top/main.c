/* jobmeter top: the terminal, its keys and its signals. */
#include "base/libexec.h"
#include "fleet/options.h"
#include "libexec/top/paint.h"
#include "libexec/top/terminfo.h"
#include "tui/view.h"

#include <curses.h>
#include <limits.h>
#include <locale.h>
#include <math.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define CONTROL(letter) ((letter) & 0x1f)
#define ESCAPE_MILLISECONDS 100

/* Returns false to quit. */
static bool handle_key(int key, const struct top_screen *screen, struct controls *controls)
{
    struct grid_choice *choice = &controls->choices[controls->focus];
    if (key == '\t' || key == KEY_BTAB)
        controls_move_focus(controls, screen, key == '\t' ? 1 : -1);
    else if (key == KEY_RIGHT || key == '>' || key == KEY_LEFT || key == '<')
        controls_move_sorting(controls, screen, key == KEY_RIGHT || key == '>' ? 1 : -1);
    else if (key == 'r')
        *choice = (struct grid_choice){choice->heading, !choice->is_reversed};
    else if (key == KEY_DOWN || key == 'j' || key == KEY_UP || key == 'k')
        choice->top += key == KEY_DOWN || key == 'j' ? 1 : -1;
    else if (key == KEY_NPAGE || key == KEY_PPAGE)
        choice->top += key == KEY_NPAGE ? choice->page : -choice->page;
    else if (key == KEY_HOME || key == KEY_END)
        choice->top = key == KEY_HOME ? 0 : INT_MAX / 2;
    else if (key == CONTROL('L'))
        clearok(curscr, TRUE);
    return key != 'q' && key != 'Q';
}

/* Returns false to quit. */
static bool handle_signal(int signals)
{
    struct signalfd_siginfo info;
    struct winsize size;
    if (read(signals, &info, sizeof(info)) != sizeof(info) || info.ssi_signo != SIGWINCH)
        return false;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resizeterm(size.ws_row, size.ws_col);
    return true;
}

static void show(struct view *view, int signals)
{
    struct controls controls = {0};
    struct top_screen screen = {0};
    for (bool goes_on = true, has_news = true; goes_on;) {
        if (has_news) {
            screen_free(&screen);
            view->fill(view, &screen);
            screen_write_quantities(&screen);
        }
        controls_apply(&controls, &screen);
        paint(&screen, &controls);
        struct pollfd waits[] = {{STDIN_FILENO, POLLIN}, {signals, POLLIN}};
        has_news = view->wait(view, waits, COUNT_OF(waits));
        goes_on = !(waits[0].revents & (POLLHUP | POLLERR | POLLNVAL)) && (!waits[1].revents || handle_signal(signals));
        for (int key; goes_on && (key = getch()) != ERR;)
            goes_on = handle_key(key, &screen, &controls);
    }
    screen_free(&screen);
}

/* Signals arrive through a descriptor, so that none is lost while a screen is being drawn. */
static int open_signal_descriptor(void)
{
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGINT);
    sigaddset(&held, SIGTERM);
    sigaddset(&held, SIGHUP);
    sigaddset(&held, SIGQUIT);
    sigaddset(&held, SIGWINCH);
    sigprocmask(SIG_BLOCK, &held, NULL);
    return signalfd(-1, &held, SFD_CLOEXEC);
}

static int show_in_terminal(struct view *view, struct error *err)
{
    int signals = open_signal_descriptor();
    if (signals < 0)
        return error_from_errno(err, "cannot wait for signals");
    SCREEN *terminal = newterm(NULL, stdout, stdin);
    if (!terminal && terminfo_export())
        terminal = newterm(NULL, stdout, stdin);
    if (!terminal || !tigetstr("cup")) {
        if (terminal)
            endwin();
        error_set(err, "cannot draw on a terminal of the type '%s'", getenv("TERM") ? getenv("TERM") : "");
        return error_advise(err, 0, "Set TERM, for example to xterm.");
    }
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_MILLISECONDS);
    paint_prepare();
    show(view, signals);
    /* Where the terminal has no second screen, the prompt comes on this line. */
    move(LINES - 1, 0);
    clrtoeol();
    refresh();
    endwin();
    delscreen(terminal);
    return 0;
}

int main(int argc, char **argv)
{
    struct settings settings;
    struct error err = {0};
    struct top_options options;
    options_receive(argc, argv, top_options_type(), &options, &settings);
    setlocale(LC_CTYPE, "");
    double interval = fmax(options.interval, 0.1);
    struct view *view =
        options.run ? run_view_open(options.run, interval, &err) : machine_view_open(&settings, interval);
    int status = view ? show_in_terminal(view, &err) : -1;
    if (view)
        view->close(view);
    settings_free(&settings);
    top_options_free(&options);
    return status < 0 ? libexec_fail(&err) : 0;
}
