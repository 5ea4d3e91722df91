from unseat.cli import main

main()
