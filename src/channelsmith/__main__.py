from channelsmith.cli.main import main

main()
