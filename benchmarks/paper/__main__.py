from benchmarks.paper.command import main

main(prog_name="python -m benchmarks.paper")
