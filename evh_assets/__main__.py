from evh_assets.cli.main import main

main(prog_name="evh")
