from evh_assets.cli.main import run_as_a_process

if __name__ == "__main__":
    run_as_a_process()
