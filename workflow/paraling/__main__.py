from paraling.cli.main import main

main()
