#include "import/date_words.h"

#include "base/memory.h"

#include <ctype.h>
#include <string.h>

#define LONGEST_WORD 20

/*
 * The words are English, German, French, Spanish, Italian, Portuguese and Russian. Each word has a blank on both sides.
 */
static const struct {
    const char *abbreviation, *words;
} months[] = {
    {"Jan", " jan january januar jän janv janvier ene enero gen янв Янв января "},
    {"Feb", " feb february februar févr février febrero fev фев Фев февр февраля "},
    {"Mar", " mar march mär märz mrz mars marzo мар Мар марта "},
    {"Apr", " apr april avr avril abr abril апр Апр апреля "},
    {"May", " may mai mayo mag мая май Май "},
    {"Jun", " jun june juni juin junio giu июн Июн июня "},
    {"Jul", " jul july juli juil juillet julio lug июл Июл июля "},
    {"Aug", " aug august août ago agosto авг Авг августа "},
    {"Sep", " sep sept september septembre septiembre set сен Сен сент сентября "},
    {"Oct", " oct october okt oktober octobre octubre ott out окт Окт октября "},
    {"Nov", " nov november novembre noviembre ноя Ноя нояб ноября "},
    {"Dec", " dec december dez dezember déc décembre dic diciembre дек Дек декабря "},
};

static const char weekdays[] = " mon tue wed thu fri sat sun monday tuesday wednesday thursday friday saturday sunday"
                               " mo di mi do fr sa so montag dienstag mittwoch donnerstag freitag samstag sonntag"
                               " lun mar mer jeu ven sam dim lundi mardi mercredi jeudi vendredi samedi dimanche"
                               " mié jue vie sáb dom lunes martes miércoles jueves viernes sábado domingo"
                               " gio sab seg ter qua qui sex"
                               " Пн Вт Ср Чт Пт Сб Вс Пнд Втр Срд Чтв Птн Сбт Вск"
                               " 星期一 星期二 星期三 星期四 星期五 星期六 星期日 週一 週二 週三 週四 週五 週六 週日"
                               " 月曜日 火曜日 水曜日 木曜日 金曜日 土曜日 日曜日 月 火 水 木 金 土 日"
                               " 월요일 화요일 수요일 목요일 금요일 토요일 일요일 월 화 수 목 금 토 일 ";

/* Copies the word that `text` starts with as the lists have it. Returns what follows it and its dot, or NULL. */
static const char *copy_word(char word[LONGEST_WORD + 3], const char *text)
{
    size_t length = 0;
    *word++ = ' ';
    for (unsigned char c; (c = (unsigned char)text[length]) > 127 || isalpha(c); length++) {
        if (length == LONGEST_WORD)
            return NULL;
        *word++ = (char)(c > 127 ? c : c | ('a' - 'A'));
    }
    memcpy(word, " ", sizeof(" "));
    return length ? text + length + (text[length] == '.') : NULL;
}

const char *date_take_month(const char **text)
{
    char word[LONGEST_WORD + 3];
    const char *rest = copy_word(word, *text);
    for (size_t i = 0; rest && i < COUNT_OF(months); i++) {
        if (strstr(months[i].words, word)) {
            *text = rest;
            return months[i].abbreviation;
        }
    }
    return NULL;
}

const char *date_after_weekday(const char *text)
{
    char word[LONGEST_WORD + 3];
    const char *rest = copy_word(word, text + (*text == '('));
    return rest && strstr(weekdays, word) ? rest + strspn(rest, "), ") : text;
}
