def pytest_addoption(parser):
    parser.addoption("--tables", type=int, default=52, help="how many tables test_any_table.py tries")


def pytest_generate_tests(metafunc):
    if "table_number" in metafunc.fixturenames:
        metafunc.parametrize("table_number", range(metafunc.config.getoption("tables")))
