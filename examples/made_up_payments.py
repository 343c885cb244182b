"""Write a made-up log of payments as three CSV files. None of these accounts exists.

    python examples/made_up_payments.py FOLDER

A few accounts are mules: they are sent a large transfer and pass most of it on within hours.
Others get large transfers too, and keep them. Half of the accounts have no `is_mule`: those are
the ones to predict. labels.csv asks another question at the start of each month: will an account
that has paid before make no payment in the next 30 days?
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

ACCOUNTS, DAYS = 2000, 300
START = pd.Timestamp("2025-01-01")


def ordinary_payments(rng, opened):
    closed = np.minimum(opened + rng.exponential(250, ACCOUNTS), DAYS)
    payers = np.repeat(
        np.arange(ACCOUNTS), rng.poisson((closed - opened) * rng.gamma(3, 0.03, ACCOUNTS))
    )
    popularity = rng.pareto(1.5, ACCOUNTS) + 0.1
    return pd.DataFrame(
        {
            "payer": payers,
            "payee": rng.choice(ACCOUNTS, len(payers), p=popularity / popularity.sum()),
            "day": rng.uniform(opened[payers], closed[payers]),
            "amount": rng.lognormal(3.5, 1.3, len(payers)),
            "type": rng.choice(
                ["card", "transfer", "standing order"], len(payers), p=[0.6, 0.3, 0.1]
            ),
        }
    )


def large_transfers(rng, opened, is_mule):
    payees = np.repeat(np.flatnonzero(is_mule | (rng.random(ACCOUNTS) < 0.2)), 2)
    days, amounts = rng.uniform(opened[payees], DAYS - 1), rng.lognormal(6.5, 0.6, len(payees))
    strangers = rng.integers(ACCOUNTS, size=(2, len(payees)))
    sent = pd.DataFrame({"payer": strangers[0], "payee": payees, "day": days, "amount": amounts})
    passed_on = sent.assign(
        payer=payees,
        payee=strangers[1],
        day=days + rng.exponential(0.2, len(days)),
        amount=amounts * rng.uniform(0.85, 0.99, len(days)),
    )
    return pd.concat([sent, passed_on[is_mule[payees]]]).assign(type="transfer")


def going_quiet(payments):
    for cutoff in pd.date_range(START + pd.Timedelta(days=60), periods=7, freq="MS"):
        days = (payments["time"] - cutoff) / pd.Timedelta(days=1)
        paid = payments["payer"][days.between(-60, 0)].drop_duplicates()
        quiet = ~paid.isin(payments["payer"][days.between(0, 30, inclusive="right")])
        yield pd.DataFrame({"account_id": paid, "cutoff": cutoff.date(), "goes_quiet": quiet})


def main(folder):
    rng = np.random.default_rng(0)
    ids = np.array([f"acct-{k}" for k in range(ACCOUNTS)])
    opened, is_mule = rng.uniform(0, DAYS - 30, ACCOUNTS), rng.random(ACCOUNTS) < 0.08
    log = pd.concat([ordinary_payments(rng, opened), large_transfers(rng, opened, is_mule)])
    log = log[log["day"] >= opened[log["payee"]]].sort_values("day", ignore_index=True)
    payments = pd.DataFrame(
        {
            "payer": ids[log["payer"]],
            "payee": ids[log["payee"]],
            "time": (START + pd.to_timedelta(log["day"], unit="D")).dt.round("s"),
            "amount": log["amount"].round(2),
            "type": log["type"],
        }
    )
    accounts = {
        "account_id": ids,
        "opened": (START + pd.to_timedelta(opened, unit="D")).date,
        "plan": rng.choice(["basic", "plus", "business"], ACCOUNTS),
        "is_mule": np.where(rng.random(ACCOUNTS) < 0.5, np.where(is_mule, "yes", "no"), ""),
    }
    folder.mkdir(parents=True, exist_ok=True)
    payments.to_csv(folder / "payments.csv", index=False)
    pd.DataFrame(accounts).to_csv(folder / "accounts.csv", index=False)
    pd.concat(going_quiet(payments)).to_csv(folder / "labels.csv", index=False)
    print(f"Wrote made-up accounts, payments and labels to {folder}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
