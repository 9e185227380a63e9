/* Compiles time formats. */
#include "base/time/format.h"

#include "base/env.h"

static const char unknown_directive[] = "the format has an unknown directive";
static const char too_long[] = "the format is too long";

static const kf_time_format_item directives['z' + 1] = {
    ['Y'] = {KF_NOTATION_YEAR, KF_TIME_YEAR, 4, '0', 1, 9999},
    ['G'] = {KF_NOTATION_YEAR, KF_TIME_ISO_YEAR, 4, '0', 1, 9999},
    ['C'] = {KF_NOTATION_NUMBER, KF_TIME_CENTURY, 2, '0', 0, 99},
    ['y'] = {KF_NOTATION_NUMBER, KF_TIME_YEAR_OF_CENTURY, 2, '0', 0, 99},
    ['g'] = {KF_NOTATION_NUMBER, KF_TIME_ISO_YEAR_OF_CENTURY, 2, '0', 0, 99},
    ['m'] = {KF_NOTATION_NUMBER, KF_TIME_MONTH, 2, '0', 1, 12},
    ['d'] = {KF_NOTATION_NUMBER, KF_TIME_DAY, 2, '0', 1, 31},
    ['e'] = {KF_NOTATION_NUMBER, KF_TIME_DAY, 2, ' ', 1, 31},
    ['j'] = {KF_NOTATION_NUMBER, KF_TIME_DAY_OF_YEAR, 3, '0', 0, 999},
    ['V'] = {KF_NOTATION_NUMBER, KF_TIME_ISO_WEEK, 2, '0', 0, 99},
    ['U'] = {KF_NOTATION_NUMBER, KF_TIME_SUNDAY_WEEK, 2, '0', 0, 99},
    ['W'] = {KF_NOTATION_NUMBER, KF_TIME_MONDAY_WEEK, 2, '0', 0, 99},
    ['w'] = {KF_NOTATION_NUMBER, KF_TIME_SUNDAY_WEEKDAY, 1, '0', 0, 6},
    ['u'] = {KF_NOTATION_NUMBER, KF_TIME_ISO_WEEKDAY, 1, '0', 1, 7},
    ['H'] = {KF_NOTATION_NUMBER, KF_TIME_HOUR, 2, '0', 0, 23},
    ['k'] = {KF_NOTATION_NUMBER, KF_TIME_HOUR, 2, ' ', 0, 23},
    ['I'] = {KF_NOTATION_NUMBER, KF_TIME_HOUR_OF_HALF_DAY, 2, '0', 1, 12},
    ['l'] = {KF_NOTATION_NUMBER, KF_TIME_HOUR_OF_HALF_DAY, 2, ' ', 1, 12},
    ['M'] = {KF_NOTATION_NUMBER, KF_TIME_MINUTE, 2, '0', 0, 59},
    ['S'] = {KF_NOTATION_NUMBER, KF_TIME_SECOND, 2, '0', 0, 61},
    ['b'] = {KF_NOTATION_NAME, KF_TIME_MONTH, 3, 0, 1, 12},
    ['h'] = {KF_NOTATION_NAME, KF_TIME_MONTH, 3, 0, 1, 12},
    ['B'] = {KF_NOTATION_NAME, KF_TIME_MONTH, 0, 0, 1, 12},
    ['a'] = {KF_NOTATION_NAME, KF_TIME_SUNDAY_WEEKDAY, 3, 0, 0, 6},
    ['A'] = {KF_NOTATION_NAME, KF_TIME_SUNDAY_WEEKDAY, 0, 0, 0, 6},
    ['p'] = {KF_NOTATION_NAME, KF_TIME_HALF_DAY, 0, 0, 0, 1},
    ['f'] = {KF_NOTATION_FRACTION, KF_TIME_NANOSECOND, 6},
    ['s'] = {KF_NOTATION_EPOCH_SECONDS, KF_TIME_EPOCH_SECONDS},
    ['z'] = {KF_NOTATION_OFFSET, KF_TIME_OFFSET},
    ['Z'] = {KF_NOTATION_ZONE_ABBREVIATION},
    ['n'] = {KF_NOTATION_SPACE, .character = '\n'},
    ['t'] = {KF_NOTATION_SPACE, .character = '\t'},
    ['%'] = {KF_NOTATION_LITERAL, .character = '%'},
};

static const char *const expansions['z' + 1] = {
    ['F'] = "%Y-%m-%d", ['D'] = "%m/%d/%y", ['x'] = "%m/%d/%y",    ['T'] = "%H:%M:%S",
    ['X'] = "%H:%M:%S", ['R'] = "%H:%M",    ['r'] = "%I:%M:%S %p", ['c'] = "%a %b %e %H:%M:%S %Y"};

const char *const *kf_get_time_field_names(kf_time_field field)
{
    static const char *const months[] = {"January",   "February", "March",    "April",
                                         "May",       "June",     "July",     "August",
                                         "September", "October",  "November", "December"};
    static const char *const weekdays[] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                           "Thursday", "Friday", "Saturday"};
    static const char *const half_days[] = {"AM", "PM"};
    return field == KF_TIME_MONTH ? months : field == KF_TIME_HALF_DAY ? half_days : weekdays;
}

void kf_compute_date_fields(int64_t days, uint32_t fields,
                            int64_t values[static KF_TIME_FIELD_COUNT])
{
    kf_civil_date date = kf_days_to_civil(days);
    values[KF_TIME_YEAR] = date.year;
    values[KF_TIME_MONTH] = date.month;
    values[KF_TIME_DAY] = date.day;
    if (fields >> KF_TIME_CENTURY == 0)
        return;
    int32_t weekday = kf_get_weekday(days);
    int64_t day_index = days - kf_get_month_start(date.year, 1);
    int64_t thursday = days - weekday + 3; /* its year is that of the ISO week */
    int64_t iso_year = kf_days_to_civil(thursday).year;
    values[KF_TIME_CENTURY] = kf_floor_divide(date.year, 100);
    values[KF_TIME_YEAR_OF_CENTURY] = kf_floor_modulo(date.year, 100);
    values[KF_TIME_DAY_OF_YEAR] = day_index + 1;
    values[KF_TIME_SUNDAY_WEEKDAY] = (weekday + 1) % 7;
    values[KF_TIME_ISO_WEEKDAY] = weekday + 1;
    values[KF_TIME_ISO_YEAR] = iso_year;
    values[KF_TIME_ISO_YEAR_OF_CENTURY] = kf_floor_modulo(iso_year, 100);
    values[KF_TIME_ISO_WEEK] = (thursday - kf_get_month_start(iso_year, 1)) / 7 + 1;
    values[KF_TIME_SUNDAY_WEEK] = (day_index + 7 - values[KF_TIME_SUNDAY_WEEKDAY]) / 7;
    values[KF_TIME_MONDAY_WEEK] = (day_index + 7 - weekday) / 7;
}

/* Returns false for a flag that has no effect on the item. */
static bool apply_flag(char flag, kf_time_format_item *item)
{
    if (item->notation == KF_NOTATION_NUMBER && (flag == '-' || flag == '_' || flag == '0'))
        item->character = (char)(flag == '-' ? '\0' : flag == '_' ? ' ' : '0');
    else if (item->notation == KF_NOTATION_FRACTION && flag >= '1' && flag <= '9')
        item->width = (uint8_t)(flag - '0');
    else if (item->notation == KF_NOTATION_OFFSET && flag == ':')
        item->character = ':';
    else
        return flag == 'E' || flag == 'O';
    return true;
}

static bool has_field(kf_time_format_item item)
{
    return item.notation != KF_NOTATION_LITERAL && item.notation != KF_NOTATION_SPACE &&
           item.notation != KF_NOTATION_ZONE_ABBREVIATION;
}

static const char *append_items(kf_time_format *format, const char *text)
{
    for (; *text; text++) {
        bool is_space = strchr(" \t\n\v\f\r", *text) != nullptr;
        kf_time_format_item item = {is_space ? KF_NOTATION_SPACE : KF_NOTATION_LITERAL,
                                    .character = *text};
        if (*text == '%') {
            const char *flags = text + 1;
            text = flags + strspn(flags, "_-^#:0123456789EO");
            unsigned char letter = *text > 0 && *text <= 'z' ? (unsigned char)*text : 0;
            item = directives[letter];
            format->has_ignored_flags |= text - flags > 1;
            for (; flags < text; flags++)
                format->has_ignored_flags |= !apply_flag(*flags, &item);
            if (expansions[letter]) {
                if (append_items(format, expansions[letter]))
                    return too_long;
                continue;
            }
            if (item.notation == KF_NOTATION_LITERAL && !item.character)
                return unknown_directive;
        }
        if (format->item_count == KF_MAX_TIME_FORMAT_ITEMS)
            return too_long;
        format->items[format->item_count++] = item;
        format->fields |= (uint32_t)has_field(item) << item.field;
    }
    return nullptr;
}

/* The bytes of an item at a fixed position, or 0 if it cannot be at one. */
static size_t get_fixed_width(kf_time_format_item item)
{
    switch (item.notation) {
    case KF_NOTATION_LITERAL:
    case KF_NOTATION_SPACE:
        return 1;
    case KF_NOTATION_NUMBER:
    case KF_NOTATION_YEAR:
        return item.field < KF_TIME_NANOSECOND ? item.width : 0;
    case KF_NOTATION_NAME:
        return item.field == KF_TIME_MONTH ? item.width : 0;
    default:
        return 0;
    }
}

/* The prefix ends with a number, since the extent of a name or a space depends on what follows. */
static void compile_prefix(kf_time_format *format)
{
    constexpr size_t WORD_BYTES = sizeof(uint64_t);
    constexpr size_t MAX_BYTES = WORD_BYTES * KF_MAX_PATTERN_WORDS;
    kf_fixed_prefix *prefix = &format->prefix;
    char expected[MAX_BYTES] = {}, addend[MAX_BYTES] = {}, rejected_bits[MAX_BYTES] = {};
    kf_fixed_prefix candidate = {};
    for (size_t i = 0, offset = 0; i < format->item_count; i++) {
        kf_time_format_item item = format->items[i];
        size_t width = get_fixed_width(item);
        if (width == 0 || offset + width > MAX_BYTES ||
            (has_field(item) && candidate.fields >> item.field & 1))
            break;
        if (has_field(item)) {
            candidate.fields |= UINT32_C(1) << item.field;
            candidate.offsets[item.field] = (uint8_t)offset;
            candidate.has_month_name |= item.notation == KF_NOTATION_NAME;
        }
        if (!has_field(item)) {
            expected[offset] = item.character;
            rejected_bits[offset] = '\xff';
        } else if (item.notation != KF_NOTATION_NAME) {
            memset(expected + offset, '0', width);
            memset(addend + offset, 6, width);
            memset(rejected_bits + offset, 0xf0, width);
            *prefix = candidate;
            prefix->size = offset + width;
            prefix->item_count = i + 1;
        }
        offset += width;
    }
    if (prefix->size < WORD_BYTES)
        *prefix = (kf_fixed_prefix){};
    for (size_t word = 0; word * WORD_BYTES < prefix->size; word++) {
        size_t offset = KF_MIN(word * WORD_BYTES, prefix->size - WORD_BYTES);
        memcpy(prefix->patterns[word].expected, expected + offset, WORD_BYTES);
        memcpy(prefix->patterns[word].addend, addend + offset, WORD_BYTES);
        memcpy(prefix->patterns[word].rejected_bits, rejected_bits + offset, WORD_BYTES);
    }
}

const char *kf_compile_time_format(const char *text, size_t size, kf_time_format *format)
{
    char terminated[KF_MAX_TIME_FORMAT_BYTES + 1];
    *format = (kf_time_format){};
    if (size > KF_MAX_TIME_FORMAT_BYTES)
        return too_long;
    if (memchr(text, '\0', size))
        return "the format contains a NUL";
    *(char *)mempcpy(terminated, text, size) = '\0';
    const char *cause = append_items(format, terminated);
    compile_prefix(format);
    return cause;
}
