-- Sessions keep a function's text, but read a view anew. So none goes on with a replaced version.
CASE (SELECT tag FROM $serving)
    $releases
    ELSE raise_error($stale)
END
