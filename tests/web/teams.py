"""The two ways in which a team's Brain knows who is asking."""

from tests.support.servers import Server


class TokenTeam(Server):
    def identity(self, name):
        return {"Authorization": f"Bearer {name}"}

    def as_person(self, name):
        return self.caller(**self.identity(name))


class TailnetTeam(TokenTeam):
    """It takes tokens until `join_tailnet`, since a test's laptop has no Tailscale Serve in front of it."""

    def join_tailnet(self):
        self.restart(auth_mode="tailscale", tokens_json="", tailscale_admin_users="root@example.com")

    def identity(self, name):
        is_on_tailnet = self.settings["auth_mode"] == "tailscale"
        return {"Tailscale-User-Login": f"{name}@example.com"} if is_on_tailnet else super().identity(name)
