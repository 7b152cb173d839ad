sources:
  - name: bank
    schema: main
    tables:
      - name: applicants
