loans:
  target: local
  outputs:
    local:
      type: duckdb
      path: "{{ env_var('LOANS_DB') }}"
