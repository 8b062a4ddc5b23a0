"""A graph is read once a host, and its arrays are held once a host."""

import networkx as nx

from distsrc.files.stored import write_stored

TWO_HOSTS = {"MPIR_CVAR_NUM_CLIQUES": "2"}  # MPICH then takes one machine for two


def test_one_rank_a_host_reads_and_all_see_the_same_memory(tmp_path, on_ranks):
    (tmp_path / "named.net").write_text('*Vertices 3\n1 "b"\n2 "a"\n3 "c"\n*Edges\n1 2 5\n2 1 7\n')
    (tmp_path / "huge.txt").write_text(f"9 {10**20} 1\n10 9 2\n")
    (tmp_path / "plain.txt").write_text("4 5 1\n5 77 2\n")
    write_stored(nx.Graph([(1, 2, {"weight": 3})]), tmp_path / "graph.dsg", weight=True)
    answer = on_ranks(
        3,
        """
        import ctypes, distsrc, networkx
        from distsrc.engine.sharing import once_a_host
        from distsrc.parallel.collective import collective

        def contents(graph):
            arrays = graph.indptr, graph.indices, graph.weights, graph.flows
            arrays += graph.degrees, graph.components
            found = graph.find(["a", 1, 9]).tolist()
            return [array.tolist() for array in arrays], list(graph.labels), found, graph.dropped

        answer = {}
        with collective(comm) as world:
            hosts = comm.allreduce(world.host_rank == 0)
            for path in "named.net", "huge.txt", "plain.txt", "graph.dsg":
                calls = []
                read = lambda: calls.append(1) or distsrc.read_graph(path, weight=True)
                graph = once_a_host(world, read)
                assert comm.allreduce(len(calls)) == hosts
                assert contents(graph) == contents(read())
                assert "checksums" in vars(graph) and graph.fingerprint == read().fingerprint
                assert (graph.flows is graph.weights) == (path != "named.net")
                comm.Barrier()
                if world.host_rank == 0:
                    ctypes.c_double.from_address(graph.weights.ctypes.data).value = 99
                world.host_barrier()
                assert graph.weights[0] == 99 and not graph.weights.flags.writeable

            answer["by parts"] = type(once_a_host(world, read, whole=False)).__name__
            for name, make in {
                "missing": lambda: distsrc.read_graph("missing.txt"),
                "uneven": lambda: distsrc.as_graph(networkx.path_graph(2 + comm.rank)),
            }.items():
                try:
                    once_a_host(world, make)
                except distsrc.InputError as error:
                    answer[name] = str(error)
            answer["hosts"] = hosts
        """,
        env=TWO_HOSTS,
    )
    assert answer["by parts"] == "StoredGraph"
    assert answer["missing"].startswith("cannot read missing.txt")
    assert ("not the same on every host" in answer.get("uneven", "")) == (answer["hosts"] > 1)
