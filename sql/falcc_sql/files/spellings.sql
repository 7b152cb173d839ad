-- How people spell values in files. Each read_ macro gives NULL for a text that it cannot read.
-- It tries the usual spelling first, which costs a small part of what the others do.
-- list_transform([value], lambda name: body)[1] works out a value once, however often it is used.

-- The text in lower case, with nothing around it, and with simple digits, signs and spaces.
CREATE MACRO cleaned(text) AS lower(translate(
    regexp_replace(text, '^[\s\pZ\x00\x{feff}\x{200b}]+|[\s\pZ\x00\x{feff}\x{200b}]+$$', '', 'g'),
    '０１２３４５６７８９．，－＋／：％＄（）−–’' || chr(160) || chr(8239) || chr(8201) || chr(12288),
    '0123456789.,-+/:%$$()--''    '
));

CREATE MACRO read_boolean(text, style) AS CASE
    WHEN cleaned(text) IN ('true', 't', 'yes', 'y', '1', '1.0', '1,0') THEN TRUE
    WHEN cleaned(text) IN ('false', 'f', 'no', 'n', '0', '0.0', '0,0') THEN FALSE
END;

-- A number's pattern is built from the outside in: a sign or brackets, then an AMOUNT with its
-- currency or percent sign, then its DIGITS. The mark that is not the decimal one, a space or an
-- apostrophe may group those, in thousands or in India's lakhs. Nobody groups the digits before an
-- exponent, so 7.693E3 is not in doubt.
CREATE MACRO number_pattern(mark, other) AS replace(replace(replace(replace(replace(
    '[+-]?(CURRENCY ?)?AMOUNT|CURRENCY ?-AMOUNT|\((CURRENCY ?)?AMOUNT\)|[+-]?inf(inity)?',
    'AMOUNT', '(DIGITS( ?CURRENCY| ?%)?|(\d+(MARK\d*)?|MARK\d+)e[+-]?\d+)'),
    'DIGITS', '(MARK\d+|(\d+|[1-9]\d{0,2}((OTHER\d{3})+|( \d{3})+|(''\d{3})+)'
        || if(mark = '.', '|[1-9]\d?(,\d\d)+,\d{3}', '') || ')(MARK\d*)?)'),
    'CURRENCY', $currency),
    'MARK', '[' || mark || ']'),
    'OTHER', '[' || other || ']');

-- The percent sign becomes an exponent, since dividing by 100 would round a second time.
CREATE MACRO read_number(text, mark) AS TRY_CAST(CASE
    WHEN regexp_full_match(text, '-?\d+([' || mark || ']\d+)?')
        THEN CASE WHEN mark = '.' THEN text ELSE replace(text, ',', '.') END
    ELSE list_transform([cleaned(text)], lambda clean: CASE
        WHEN regexp_full_match(clean, number_pattern(mark, if(mark = '.', ',', '.')))
        THEN replace(translate(
            regexp_replace(clean, '[^-+(%0-9a-z' || mark || ']', '', 'g'), '(,', '-.'
        ), '%', $percent)
    END)[1]
END AS DOUBLE);

-- The three parts of a day, such as 31, jan and 2024, in any order that people write them.
CREATE MACRO read_day(text, first) AS list_transform(
    [regexp_replace(
        regexp_replace(text, '(\d)(?:st|nd|rd|th)|(sep)t\b', '\1\2', 'g'), '[-/., ]+', ' ', 'g'
    )],
    lambda parts: coalesce(
        if(first = 'day', try_strptime(parts, '%d %m %Y'), try_strptime(parts, '%m %d %Y')),
        try_strptime(parts, [
            '%Y %m %d', '%d %b %Y', '%b %d %Y', '%Y %b %d', '%d %B %Y', '%B %d %Y', '%Y %B %d'
        ])
    )
)[1];

-- The time since midnight in UTC. Digits past the microsecond are dropped.
CREATE MACRO read_time(text, zone) AS to_microseconds(if(text = '', 0, epoch_us(try_strptime(
    '1970 ' || regexp_replace(translate(text, ', ', '.'), '(\.\d{6})\d+', '\1')
        || if(zone = '', '+00', zone),
    [
        '%Y %H:%M%z', '%Y %H:%M:%S%z', '%Y %H:%M:%S.%f%z',
        '%Y %I:%M%p%z', '%Y %I:%M:%S%p%z', '%Y %I:%M:%S.%f%p%z'
    ]
))));

CREATE MACRO is_iso_date(text) AS
    regexp_full_match(text, '\d{4}-\d\d-\d\d([T ]([01]\d|2[0-3]):\d\d(:\d\d(\.\d+)?)?)?');

-- DuckDB lets %Y read 24 as the year 24, and reads the word epoch in any format.
CREATE MACRO with_full_year(moment, text) AS list_transform(
    [moment], lambda it: CASE WHEN year(it) >= 1000 AND regexp_matches(text, '\d') THEN it END
)[1];

CREATE MACRO read_date(text, first) AS coalesce(
    CASE WHEN $date_format IS NOT NULL
        THEN with_full_year(make_timestamp(epoch_us(try_strptime(trim(text), $date_format))), text)
    END,
    CASE WHEN is_iso_date(text) THEN TRY_CAST(text AS TIMESTAMP) END,
    with_full_year(list_transform(
        [regexp_extract(
            regexp_replace(cleaned(text), '^(\d{4})(\d\d)(\d\d)$$', '\1-\2-\3'),
            '^(\w+[-/., ]{1,2}\w+[-/., ]{1,2}\d+(?:st|nd|rd|th)?)'
                || '(?:(?:,? |t)(\d\d?:[\d:.,]+ ?(?:[ap]m)?) ?(?:([+-][\d:]{2,5})|z|utc|gmt)?)?$$',
            ['day', 'time', 'zone']
        )],
        lambda part: read_day(part.day, first) + read_time(part.time, part.zone)
    )[1], text)
);

-- The kind of value that a text looks like, in any style.
CREATE MACRO kind_of(text) AS CASE
    WHEN cleaned(text) IN ('true', 'false') THEN 'boolean'
    WHEN coalesce(read_number(text, '.'), read_number(text, ',')) IS NOT NULL THEN 'number'
    WHEN coalesce(read_date(text, 'day'), read_date(text, 'month')) IS NOT NULL
        OR regexp_full_match(trim(text), $short_year) THEN 'date'
    ELSE 'text'
END;
