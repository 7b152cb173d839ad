SELECT
    CAST($tag AS STRING) AS tag,
    CAST($prediction_type AS STRING) AS prediction_type,
    $standings AS standings,
    $held AS held;
