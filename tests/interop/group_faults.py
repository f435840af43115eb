"""The faults of a `Trial`. Each begins with a healthy group, and leaves the healing to it."""

from harness import Broker, Client, Request, Result, wait_until
from harness.failover import log_end
from harness.replicas import delete_disk
from interop.trial import Trial


def kill(trial: Trial, master: Broker) -> None:
    master.kill()
    trial.wait_for_successor(master)


def pause(trial: Trial, master: Broker) -> None:
    master.pause()
    trial.wait_for_successor(master)


def cut_off(trial: Trial, master: Broker) -> None:
    """Clients still reach the master, which so gains a tail that nobody else has."""
    trial.group.network.isolate(master)
    trial.wait_for_successor(master)


def silence(trial: Trial, master: Broker) -> None:
    """No connection closes, and what was held up arrives when the next epoch is under way."""
    trial.group.network.isolate(master, silently=True)
    trial.wait_for_successor(master)


def kill_with_a_tail(trial: Trial, master: Broker) -> None:
    trial.group.network.isolate(master, silently=True)
    end = log_end(master)
    wait_until(lambda: log_end(master) > end or trial.group.master() is not master, 60)
    kill(trial, master)


def kill_and_wipe(trial: Trial, master: Broker) -> None:
    master.kill()
    delete_disk(master)
    trial.wait_for_successor(master)


def kill_while_others_lag(trial: Trial, master: Broker) -> None:
    """A bare majority has the latest messages, so one of that majority must win."""
    followers = trial.group.followers()
    for laggard in followers[: len(followers) // 2]:
        trial.group.network.separate(master, laggard, silently=True)
    trial.wait_for_sends()
    kill(trial, trial.group.master())


def cut_off_a_minority(trial: Trial, master: Broker) -> None:
    """In a group of five, a follower goes on copying the master's doomed tail."""
    followers = trial.group.followers()
    side = [master, *followers[: len(followers) // 2 - 1]]
    trial.group.network.isolate(*side, silently=True)
    trial.wait_for_successor(master)


def kill_all(trial: Trial, master: Broker) -> None:
    """The old master comes back only after a successor has been elected."""
    followers = trial.group.followers()
    for member in (*followers, master):
        member.kill()
    for member in followers:
        member.start()
    trial.wait_for_successor(master)


def hand_over(trial: Trial, master: Broker) -> None:
    """No failure, so it does not count as a failover."""

    def begun() -> bool:  # A successor that has only just caught up may still count as suspect.
        with Client(trial.group.master().address) as client:
            reply = client.call(Request.CONTROLLER_ELECT_MASTER, {"brokerName": master.name})
        return reply.code in (Result.SUCCESS, Result.CONTROLLER_ELECT_MASTER_FAILED)

    wait_until(begun, what="the handover to begin")
    trial.wait_for_sends()


ALL = (
    kill,
    pause,
    cut_off,
    silence,
    kill_with_a_tail,
    kill_and_wipe,
    kill_while_others_lag,
    cut_off_a_minority,
    kill_all,
    hand_over,
)
