-- A table keeps the decisions as they were made, whatever is deployed later.
{{ config(materialized='table') }}

SELECT * FROM falcc_score('{{ source("bank", "applicants") }}')
