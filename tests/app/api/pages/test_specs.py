from ordsel_server.api.pages.specs import differences, members, runs


def test_members_keep_their_order_and_those_of_a_kind_are_told_apart():
    tree = {"kind": "tree", "depth": 1, "leaf": 5, "count": 1}
    pool = [tree | {"count": 2}, {"kind": "bayes", "count": 1}, tree | {"depth": None}]
    assert [(at, one.kind, one.settings) for at, one in runs(members({"pool": pool}))] == [
        ("0 to 1", "tree", "depth=1, count=2"),
        ("2", "bayes", ""),
        ("3", "tree", "depth=null, count=1"),
    ]


def test_a_difference_is_found_at_any_depth():
    knn, svm = {"kind": "knn", "k": 3}, {"kind": "svm"}
    pools = [knn, svm], [knn | {"k": 9}, svm], [svm]
    methods = [{"kind": "ola", "pool": pool} for pool in pools]
    assert [differences(one, methods) for one in methods] == [
        "pool.0.k=3, pool=[knn, svm]",
        "pool.0.k=9, pool=[knn, svm]",
        "pool=[svm]",
    ]


def test_a_blends_quick_members_are_marked_whatever_their_kind():
    quick = {"member": {"kind": "lda"}, "rows": None, "weight": 1, "quick": True}
    slow = quick | {"member": {"kind": "svm"}, "quick": False}
    assert members({"of": [quick, slow], "margin": 0.5}) == [
        ("lda", "quick", None),
        ("svm", "", None),
    ]
