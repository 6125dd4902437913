"""The user's division of the variables into groups, such as the scales of a questionnaire."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias, Union

import pandas as pd

from bgms.data import Name
from bgms.data.findings import listing
from bgms.messages import Message, Option
from bgms.results.communities import Communities

Groups: TypeAlias = Union[Mapping[Any, Any], "pd.Series[Any]", Sequence[Any], Communities]


def assign_groups(groups: Groups, names: Sequence[Name]) -> "pd.Categorical[Any]":
    """The group of each name, with the groups in the order given; missing if it is in none.

    `groups` lists the members of each group, or gives the group of each variable by name or in
    the order of `names`.
    """
    if isinstance(groups, Communities):
        groups = groups.partition
    if isinstance(groups, Mapping | pd.Series):
        entries = list(groups.items())
        if all(pd.api.types.is_list_like(value) for _, value in entries):
            entries = [(name, group) for group, members in entries for name in members]
        elif any(pd.api.types.is_list_like(value) for _, value in entries):
            raise ValueError("groups must give a list for every group, even of a single variable.")
    elif isinstance(groups, Iterable) and not isinstance(groups, str):
        if len(groups) != len(names):
            raise ValueError(f"groups has {len(groups)} entries for {len(names)} variables.")
        entries = list(zip(names, groups, strict=True))
    else:
        raise TypeError(f'groups must be a dict such as {{"mood": ["a", "b"]}}, not {groups!r}.')

    group_of: dict[object, Any] = {}
    for name, group in entries:
        if name in group_of and group_of[name] != group:
            fault = f" puts {name!r} in both {group_of[name]!r} and {group!r}."
            raise ValueError(Message(Option("groups", ...), fault))
        group_of[name] = group
    if unknown := [name for name in group_of if name not in names]:
        fault = f" names {listing(unknown)}, but the variables are {listing(names)}."
        raise ValueError(Message(Option("groups", ...), fault))
    order = pd.Index(list(group_of.values())).dropna().unique()
    return pd.Categorical([group_of.get(name) for name in names], categories=order)


def members(
    groups: Groups, names: Sequence[Name], chosen: Sequence[Name]
) -> dict[object, list[Name]]:
    """The `chosen` names in each group that has any, under what a key calls that group.

    A group that is a number gets the name of its Series, as in "community 1".
    """
    given = groups.partition if isinstance(groups, Communities) else groups
    noun = given.name if isinstance(given, pd.Series) else None
    found = assign_groups(groups, names)
    if noun is not None and pd.api.types.is_integer_dtype(found.categories):
        found = found.rename_categories(lambda number: f"{noun} {number}")
    by_group = pd.Series(found, pd.Index(names)).loc[list(chosen)]
    return {group: list(part.index) for group, part in by_group.groupby(by_group, observed=True)}
