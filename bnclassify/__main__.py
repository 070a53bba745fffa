from bnclassify.cli import main

main()
