from falcc_db.cli import main

main(prog_name="falcc-db")
