// Decide on one applicant, with reasons: node decide.mjs loans.duckdb
import { DuckDBInstance } from "@duckdb/node-api";

const applicant = {
  sex: "F",
  area: "city",
  job: "nurse",
  income: 31000,
  debt_ratio: 0.62,
  years_employed: 2,
};

const instance = await DuckDBInstance.create(process.argv[2], { access_mode: "READ_ONLY" });
const connection = await instance.connect();
const result = await connection.runAndReadAll(
  `WITH applicant AS (
     SELECT $sex AS sex, $area AS area, $job AS job,
            $income AS income, $debt_ratio AS debt_ratio, $years_employed AS years_employed
   )
   SELECT COLUMNS('^falcc_') FROM falcc_explain('applicant')`,
  applicant,
);
console.log(JSON.stringify({ applicant, decision: result.getRowObjectsJson()[0] }, null, 2));
connection.closeSync();
