from rollkeeper.cli import main

main()
