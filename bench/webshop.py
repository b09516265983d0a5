"""A Django site under load: its admin pages, with templates, forms, sessions and the ORM, requested in a loop."""

import itertools

import django
from django.conf import settings

CONTRIB = "admin", "auth", "contenttypes", "sessions", "messages"
settings.configure(
    SECRET_KEY="only for the benchmark",
    ALLOWED_HOSTS=["*"],
    ROOT_URLCONF=__name__,
    STATIC_URL="/static/",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    INSTALLED_APPS=[f"django.contrib.{name}" for name in CONTRIB],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "APP_DIRS": True,
            "OPTIONS": {
                "context_processors": [
                    "django.template.context_processors.request",
                    "django.contrib.auth.context_processors.auth",
                    "django.contrib.messages.context_processors.messages",
                ]
            },
        }
    ],
)
urlpatterns = []


def main():
    django.setup()
    from django.contrib import admin, auth
    from django.core.management import call_command
    from django.test import Client
    from django.urls import path

    urlpatterns.append(path("admin/", admin.site.urls))
    call_command("migrate", verbosity=0)
    users = auth.get_user_model().objects
    client = Client()
    client.force_login(users.create_superuser("owner"))
    for number in range(50):
        users.create_user(f"customer{number}")
    pages = "", "auth/user/", "auth/user/?q=customer1", "auth/user/2/change/", "auth/group/add/", "auth/user/2/history/"
    print(flush=True)
    for page in itertools.cycle(pages):
        assert client.get(f"/admin/{page}").status_code == 200


main()
