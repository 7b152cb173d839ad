-- Read each distinct text of a column in two styles, and find the first row that shows each thing.
WITH cells AS (
    SELECT $text AS text, rowid AS row FROM $table WHERE $spelled
),

-- A whole number reads alike in both styles, and a number whose point cannot group thousands reads
-- in one style only. One of each stands for them all, which leaves a clean column two texts.
spellings AS (
    SELECT
        CASE
            WHEN $kind <> 'number' THEN text
            WHEN regexp_full_match(text, '-?(\d+(\.(\d\d?|\d{4,}))?|(0|\d{4,})\.\d+)')
                THEN if(contains(text, '.'), '0.5', '1')
            ELSE text
        END AS text,
        min(row) AS row,
        count(*) AS cells
    FROM cells
    GROUP BY 1
),

readings AS (
    SELECT *, $one AS one, $other AS other, nullif(regexp_extract(text, $currency), '') AS currency
    FROM spellings
    WHERE cleaned(text) NOT IN ($missing)
)

SELECT
    [min(row) FILTER (one IS NULL), min(row) FILTER (other IS NULL)] AS misfits,
    min(row) FILTER (one IS NULL AND other IS NULL) AS unreadable,
    min(row) FILTER (one <> other) AS doubtful,
    -- The cells that rule out a style may be so few that they are typing errors. One 12,5 must not
    -- turn a thousand amounts such as 1,234 into fractions.
    count(*) FILTER (one <> other)
        > 20 * coalesce(sum(cells) FILTER (one IS NULL OR other IS NULL), 1) AS is_thinly_settled,
    min(row) FILTER (regexp_matches(text, '[%％]')) AS percent,
    CASE WHEN min(currency) <> max(currency) THEN arg_max(row, currency) END AS second_currency,
    bool_or(contains(text, ',')) AS has_comma,
    bool_and(regexp_full_match(text, '-?\d+(\.\d+)?')) AS is_plain,
    bool_or(regexp_matches(text, '^\s*\d\d?\. ?\d\d?\. ?\d{4}')) AS has_dotted_date,
    bool_or(NOT ends_with(coalesce(one, other)::VARCHAR, ' 00:00:00')) AS has_time,
    max(text[9:10]) FILTER (is_iso_date(text)) <= '12' AS has_only_early_days
FROM readings;
