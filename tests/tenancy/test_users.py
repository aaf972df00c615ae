"""Several real users try each other's objects, names and admin calls."""

import os
import random
import signal
import unittest

from daemon import Status, wait_until
from daemon_case import is_running, upload
from tenancy_case import (ALICE, BOB, CAROL, KIB, ME, MIB, OPERATOR, TEAM, UNLISTED, Gate,
                          TenancyCase, check_a_launch, launch, once_allowed, with_users)

TEAM_CONTEXT = f"[context team]\ngroup = {TEAM}"


@with_users
class Strangers(TenancyCase):
    def setUp(self):
        super().setUp()
        self.start()
        self.alice, self.bob = self.connect(ALICE), self.connect(BOB)

    def test_each_user_has_contexts_of_their_own(self):
        pids = [client.welcome["pid"] for client in (
            self.alice, self.bob, self.connect(), self.connect(ALICE, context="work"),
            self.connect(BOB, context="work"))]
        self.assertEqual(len(set(pids)), len(pids))
        self.assertEqual(self.connect(ALICE).welcome["pid"], pids[0])

    def test_an_id_means_nothing_to_another(self):
        secret = random.randbytes(4 * KIB)
        buffer = upload(self.alice, secret)
        stream, event = self.alice.create("stream_create"), self.alice.create("event_create")
        for call in (("read", 0, buffer, 1), ("write", 0, buffer, b"x"), ("free", buffer),
                     ("buffer_address", buffer), ("map", buffer), ("publish", buffer, "loot"),
                     ("stream_destroy", stream), ("event_destroy", event)):
            with self.subTest(call[0]), self.assert_fails(Status.INVALID_ID):
                self.bob.call(*call)
        self.assertEqual(self.bob.create("alloc", len(secret)), buffer)
        self.assertEqual(self.bob.call("read", 0, buffer, len(secret)), bytes(len(secret)))
        self.assertEqual(self.alice.call("read", 0, buffer, len(secret)), secret)

    def test_a_published_name_is_its_users_alone(self):
        secret = random.randbytes(100)
        self.alice.call("publish", upload(self.alice, secret), "weights")
        self.alice.call("publish", self.alice.create("event_create"), "ready")
        wait_until(lambda: len(self.ask(ALICE, "shares")["shares"]) == 2, "the names are listed")
        self.assertEqual(self.ask(BOB, "shares")["shares"], [])
        for attempt in (lambda: self.bob.create("buffer_open", "weights"),
                        lambda: self.bob.create("event_open", "ready"),
                        lambda: self.bob.call("unpublish", "weights")):
            with self.assert_fails(Status.NOT_FOUND):
                attempt()
        self.bob.call("publish", upload(self.bob, bytes(100)), "weights")
        reader = self.connect(ALICE)
        self.assertEqual(reader.call("read", 0, reader.create("buffer_open", "weights"), 100),
                         secret)

    def test_an_admin_lists_and_removes_anyones_persistent_buffer(self):
        self.alice.call("publish", self.alice.create("alloc", MIB), "weights", persistent=True)
        self.alice.close()
        self.wait_until_gone(self.alice)
        with self.assert_fails(Status.DENIED, "no admin"):
            self.ask(BOB, "shares", {"all_users": True})
        [share] = self.ask(OPERATOR, "shares", {"all_users": True})["shares"]
        self.assertEqual((share["name"], share["uid"]), ("weights", ALICE.uid))
        with self.assert_fails(Status.NOT_FOUND):
            self.ask(BOB, "remove_share", share["id"])
        self.ask(OPERATOR, "remove_share", share["id"])
        self.assertEqual(self.ask(ALICE, "shares")["shares"], [])
        wait_until(lambda: [each["device_memory"] for each in self.ask(ALICE, "status")["quotas"]]
                   == [0], "her quota is refunded")

    def test_an_exit_reason_is_told_only_to_its_user(self):
        os.kill(self.alice.welcome["pid"], signal.SIGKILL)
        self.assertIn("signal 9", self.exit_reason(self.alice, ALICE))
        self.assertEqual(self.exit_reason(self.alice, BOB), "")
        self.assert_usable(self.bob)

    def test_users_see_their_own_clients_and_admins_all(self):
        self.alice.create("alloc", 3 * MIB)
        self.alice.create("alloc", MIB, host=True)
        self.assertEqual(list(self.listed(ALICE)), [self.alice.pid])
        self.assertEqual(list(self.listed(BOB)), [self.bob.pid])
        self.assertEqual(self.listed(CAROL), {})
        for admin in (ME, OPERATOR):
            listed = self.listed(admin)
            self.assertEqual(list(listed), [self.alice.pid, self.bob.pid])
            expected = {"uid": ALICE.uid, "context": "default", "device": "cpu:0",
                        "device_memory": 3 * MIB, "pinned_memory": MIB}
            self.assertEqual({key: listed[self.alice.pid][key] for key in expected}, expected)

    def test_users_evict_their_own_clients_and_admins_any(self):
        for evicter in (ALICE, OPERATOR, ME):
            with self.subTest(evicter):
                victim = self.connect(ALICE)
                victim_id = self.listed()[victim.pid]["id"]
                with self.assert_fails(Status.NOT_FOUND):
                    self.ask(BOB, "evict", victim_id)
                self.assert_usable(victim)
                self.ask(evicter, "evict", victim_id)
                self.assert_evicted(victim)
                self.assert_usable(self.alice)

    def test_the_cpu_device_serves_listed_users_only(self):
        for options in ({}, {"isolate": True}):
            with self.assert_fails(Status.DENIED, "cpu_users"):
                self.connect(UNLISTED, **options)
        self.assertEqual(self.listed(UNLISTED), {})


@with_users
class Privileges(TenancyCase):
    def test_high_priority_is_for_those_allowed(self):
        self.start(sections=f"[user {ALICE.uid}]\nhigh_priority = yes")
        with self.assert_fails(Status.DENIED, "high_priority"):
            self.connect(BOB, priority=-1)
        for user, priority in ((ME, -1), (ALICE, -1), (BOB, 1)):
            client = self.worker(user, priority=priority)
            self.assertEqual(self.listed()[client.pid]["priority"], priority)
            check_a_launch(client)

    def test_reservations_stay_within_the_admins_limit(self):
        self.start(sections=f"[user {ALICE.uid}]\nreserve_units = 1")
        with self.assert_fails(Status.OVER_LIMIT, "quota of 0 compute units (reserve_units)"):
            self.connect(BOB, reserve_units=1)
        units = self.connect().call("device_info")["compute_units"]
        with self.assert_fails(Status.OVER_LIMIT, units):
            self.connect(reserve_units=units)
        if units < 2:
            self.skipTest("with one core there is none to reserve")
        holder = self.worker(ALICE, reserve_units=1)
        self.assertEqual(self.listed()[holder.pid]["reserved_units"], 1)
        check_a_launch(holder)
        check_a_launch(self.worker(ALICE))
        with self.assert_fails(Status.OVER_LIMIT, "reserve_units", "holds 1"):
            self.connect(ALICE, context="second", reserve_units=1)
        holder.close()
        once_allowed(lambda: self.connect(ALICE, context="second", reserve_units=1))


@with_users
class GroupContext(TenancyCase):
    def members(self, *arguments, bobs_terms=None, **options):
        self.start(*arguments, sections=TEAM_CONTEXT, **options)
        return (self.worker(ALICE, context="team"),
                self.worker(BOB, context="team", **(bobs_terms or {})))

    def test_members_share_it_and_others_are_denied(self):
        alice, bob = self.members()
        self.assertEqual(alice.welcome["pid"], bob.welcome["pid"])
        data = random.randbytes(100)
        buffer = upload(alice, data)
        alice.call("stream_wait", 0)
        alice.call("publish", buffer, "weights")
        self.assertEqual(bob.call("read", 0, bob.create("buffer_open", "weights"), 100), data)
        with self.assert_fails(Status.DENIED, "team", TEAM):
            self.connect(CAROL, context="team")
        wait_until(lambda: self.ask(BOB, "shares")["shares"], "the name is listed")
        self.assertEqual(self.ask(CAROL, "shares")["shares"], [])
        self.assertNotEqual(self.connect(ALICE, context="team", isolate=True).welcome["pid"],
                            alice.welcome["pid"])

    def test_members_cannot_see_or_evict_each_other(self):
        alice, bob = self.members()
        self.assertEqual(list(self.listed(BOB)), [bob.pid])
        with self.assert_fails(Status.NOT_FOUND):
            self.ask(BOB, "evict", self.listed()[alice.pid]["id"])
        check_a_launch(alice)

    def test_quotas_stay_with_each_user(self):
        alice, bob = self.members("pinned_memory = 8M")
        alice.create("alloc", 6 * MIB, host=True)
        bob.create("alloc", 7 * MIB, host=True)
        for client in (alice, self.connect(ALICE)):
            with self.assert_fails(Status.OVER_LIMIT, ALICE.uid, f"holds {6 * MIB}"):
                client.create("alloc", 3 * MIB, host=True)

    def test_a_members_fault_spares_the_others_and_no_outsider_learns_of_it(self):
        alice, bob = self.members()
        launch(bob, "store", None)
        self.assertIn(f"'store' (process {bob.pid})", self.exit_reason(bob, BOB))
        self.assertEqual(self.exit_reason(bob, CAROL), "")
        check_a_launch(alice)
        self.assertEqual(self.listed()[alice.pid]["uid"], ALICE.uid)

    def test_no_members_timeout_or_grace_ends_it(self):
        terms = {"kernel_timeout_us": 10_000, "grace_us": 10_000}
        alice, bob = self.members(bobs_terms=terms)
        gate = self.keep(Gate(bob))
        bob.close()
        # A context with fifty times the allowance ends first, which shows that the time is up.
        witness = self.worker(BOB, kernel_timeout_us=500_000)
        self.keep(Gate(witness))
        self.assertIn("deadline", self.exit_reason(witness, BOB))
        check_a_launch(alice)
        gate.open()

    def test_the_admins_deadline_does(self):
        alice, bob = self.members(daemon="kernel_deadline = 0.5s",
                                  bobs_terms={"kernel_timeout_us": 3600_000_000})
        gate = self.keep(Gate(bob))
        self.assertRegex(self.exit_reason(bob, BOB), f"{bob.pid}.*deadline of 0.5 s")
        wait_until(lambda: not is_running(alice.welcome["pid"]), "its process has ended")
        gate.assert_shut()
        check_a_launch(alice)


if __name__ == "__main__":
    unittest.main()
