# LOANS_DB=/path/to/loans.duckdb dbt build
name: loans
profile: loans

flags:
  send_anonymous_usage_stats: false
