"""Small files that users keep beside their prices: decisions and corporate actions."""
