import socket

import pytest
from kombu.exceptions import OperationalError

from config.celery import app
from tests.support.installation import Installation


@pytest.mark.timeout(20)
def test_a_redis_that_stays_silent_holds_no_request_up():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"redis://127.0.0.1:{silent.getsockname()[1]}"
        with app.connection_for_write(url) as broker, pytest.raises(OperationalError):
            app.send_task("models_registry.tasks.sweep", connection=broker)


def test_the_certificate_of_a_redis_behind_tls_is_checked(tmp_path):
    code = "from config.celery import app; print(app.connection().ssl['ssl_cert_reqs'])"
    done = Installation(tmp_path, REDIS_URL="rediss://127.0.0.1:1").python("-c", code)
    assert done.stdout == "required\n"
