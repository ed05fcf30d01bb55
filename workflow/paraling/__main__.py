from paraling.cli import main

main()
