"""Run by `lab test`, on a lab that is up."""

import json
import unittest
import uuid
from concurrent.futures import ThreadPoolExecutor

from project import PASSWORD, Keystone


class KeystoneTest(unittest.TestCase):
    def test_a_member_keeps_its_own_roles_while_an_admin_calls_too(self) -> None:
        admin = Keystone()
        name = f"test-{uuid.uuid4().hex}"
        project = admin.ensure("project", name)
        user = admin.ensure("user", name, password=PASSWORD)
        admin.call("PUT", f"projects/{project}/users/{user}/roles/{admin.find('role', 'member')}")
        identity = {"methods": ["password"], "password": {"user": {"id": user, "password": PASSWORD}}}
        login = admin.call(
            "POST", "auth/tokens", {"auth": {"identity": identity, "scope": {"project": {"id": project}}}}
        )
        member = Keystone()
        member.headers["X-Auth-Token"] = login.headers["X-Subject-Token"]

        def roles_of_a_new_credential(number: int) -> set[str]:
            admin.find("role", "member")
            body = {"application_credential": {"name": str(number)}}
            made = json.load(member.call("POST", f"users/{user}/application_credentials", body))
            return {role["name"] for role in made["application_credential"]["roles"]}

        with ThreadPoolExecutor(8) as pool:
            for roles in pool.map(roles_of_a_new_credential, range(80)):
                self.assertEqual(roles, {"member", "reader"})
