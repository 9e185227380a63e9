"""Describes a simulated cluster to keyfold-smpi, and completes the profiles of its runs."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path

DEFAULT_MEMORY = "4G"
# A real launcher's variables would describe the simulator's process, not the simulated ranks.
LAUNCHER_PREFIXES = ("OMPI_", "PMI_", "PMIX_", "PRTE_", "SLURM_", "ALPS_", "MPI_LOCALNRANKS")
SCALED_METRICS = (
    "rows_in",
    "rows_out",
    "handled_rows",
    "shuffled_rows",
    "shuffled_bytes",
    "spilled_bytes",
)


@dataclass(frozen=True)
class Cluster:
    ranks_per_node: int = 32
    bandwidth: float = 100  # Gb/s of a node's link, in each direction
    latency: float = 2  # microseconds between two nodes
    scale: int = 1  # the full size of the data divided by the size that is processed
    cpu_factor: float = 1  # simulated seconds per CPU second of this machine

    def make_environment(self, rank_count: int) -> dict[str, str]:
        """Returns the whole environment for keyfold-smpi."""
        fields = (
            rank_count,
            self.ranks_per_node,
            self.bandwidth * 1e9 / 8,
            self.latency * 1e-6,
            self.scale,
            self.cpu_factor,
        )
        return {
            "KEYFOLD_MEMORY": DEFAULT_MEMORY,
            **{
                name: value
                for name, value in os.environ.items()
                if not name.startswith(LAUNCHER_PREFIXES)
            },
            "KEYFOLD_SMPI_CLUSTER": " ".join(map(str, fields)),
        }

    def format_description(self) -> str:
        computing = (
            f"Computing takes {self.cpu_factor:g}× the CPU time of the simulating machine."
            if self.cpu_factor
            else "Computing takes no time."
        )
        scaling = (
            f" 1/{self.scale} of the data was processed, and times, rows and bytes are for all of"
            " it; peak memory is not scaled."
        )
        return (
            f"SimGrid simulated nodes of {self.ranks_per_node} ranks, with {self.bandwidth:g} Gb/s"
            f" a node and a latency of {self.latency:g} µs. {computing}"
            f"{scaling if self.scale > 1 else ''} The file system is not simulated."
        )

    def annotate_profile(self, path: Path) -> None:
        """Marks the profile as simulated, and converts its counts to the full size."""
        profile = json.loads(path.read_text(encoding="utf-8"))
        profile["simulation"] = self.format_description()
        profile["source_rows"] *= self.scale
        for stage in profile["stages"]:
            for metric in SCALED_METRICS:
                stage[metric] = [value * self.scale for value in stage[metric]]
        path.write_text(json.dumps(profile) + "\n", encoding="utf-8")
