from orchestrata.cli import main

main()
