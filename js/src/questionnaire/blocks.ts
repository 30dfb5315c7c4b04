import { Button, Command, Text } from "../screen/types";

export function createTextBlock(text: string, tone: Text["tone"] = "plain"): Text {
  return { type: "Text", text: text, tone };
}

export function createButtonBlock(
  id: string,
  label: string,
  command: Command,
  primary = false,
): Button {
  return {
    type: "Button",
    id,
    label,
    command,
    primary,
    enabled: true,
    accessible_name: "",
    current: false,
  };
}
