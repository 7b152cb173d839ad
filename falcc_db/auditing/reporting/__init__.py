"""Put what an audit measured into sentences, tables, charts and an HTML page."""
