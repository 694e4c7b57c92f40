"""Creates the site's database and its administrator."""

import os

import django
from django.contrib.auth import get_user_model
from django.core.management import call_command

os.environ["DJANGO_SETTINGS_MODULE"] = "mysite.settings"
django.setup()
call_command("migrate", verbosity=0)
get_user_model().objects.create_superuser("alice", password="orchard")
